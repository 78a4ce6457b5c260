//! Writing the format of MATLAB 5, without compression.

use std::io::Write;

use polyad_array::Order;

use super::level5::{MATRIX, UTF8};
use crate::{Problem, Variable};

fn element(kind: u32, bytes: &[u8]) -> Result<Vec<u8>, Problem> {
    let large = || {
        Problem::Unsupported("a MATLAB variable holds up to 2 GiB; write .npy instead".to_owned())
    };
    let length = i32::try_from(bytes.len()).map_err(|_| large())?;
    Ok([
        &kind.to_le_bytes(),
        &length.to_le_bytes(),
        bytes,
        &[0; 8][..bytes.len().next_multiple_of(8) - bytes.len()],
    ]
    .concat())
}

fn matrix(name: &str, class: u8, shape: &[usize], contents: &[u8]) -> Result<Vec<u8>, Problem> {
    let lengths: Vec<_> = shape
        .iter()
        .chain(&[1][..usize::from(shape.len() < 2)])
        .flat_map(|&levels| (levels as i32).to_le_bytes())
        .collect();
    let head = [
        element(6, &[class, 0, 0, 0, 0, 0, 0, 0])?,
        element(5, &lengths)?,
        element(1, name.as_bytes())?,
    ]
    .concat();
    element(MATRIX, &[&head, contents].concat())
}

/// Numbers become doubles, and texts a column of cells.
pub(crate) fn write(
    out: &mut dyn Write,
    variables: &[(String, Variable<'_>)],
) -> Result<(), Problem> {
    write!(out, "{:116}", "MATLAB 5.0 MAT-file, written by polyad")?;
    out.write_all(b"\0\0\0\0\0\0\0\0\0\x01IM")?;
    for (name, variable) in variables {
        out.write_all(&match variable {
            Variable::Numbers(array) => {
                let bytes: Vec<_> = array
                    .in_order(Order::Fortran)
                    .values()
                    .iter()
                    .flat_map(|x| x.to_le_bytes())
                    .collect();
                matrix(name, 6, array.shape(), &element(9, &bytes)?)?
            }
            Variable::Text(texts) => {
                let cell = |text: &String| {
                    matrix("", 4, &[1, text.chars().count()], &element(UTF8, text.as_bytes())?)
                };
                matrix(
                    name,
                    1,
                    &[texts.len()],
                    &texts.iter().map(cell).collect::<Result<Vec<_>, _>>()?.concat(),
                )?
            }
        })?;
    }
    Ok(())
}
