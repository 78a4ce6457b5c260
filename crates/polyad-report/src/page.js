for (const figure of document.querySelectorAll("figure")) {
  const caption = figure.querySelector("figcaption");
  const name = caption.textContent.replace(/[^\p{L}\p{N}]+/gu, "-");
  const button = caption.appendChild(document.createElement("button"));
  button.textContent = "Save as SVG";
  button.addEventListener("click", () => {
    const text = new XMLSerializer().serializeToString(figure.querySelector("svg"));
    const link = document.createElement("a");
    link.href = "data:image/svg+xml;charset=utf-8," + encodeURIComponent(text);
    link.download = name + ".svg";
    link.click();
  });
}
