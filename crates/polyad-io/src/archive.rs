//! ZIP archives, which both NumPy's `.npz` files and workbooks are.

use std::io::{self, BufReader, Cursor, Read, Write};

use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::limits::Budget;
use crate::variables::Value;
use crate::{Problem, Variable, npy};

pub(crate) type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

fn damaged(why: impl std::fmt::Display) -> Problem {
    Problem::Content(format!("not a sound workbook or .npz file: {why}"))
}

/// Opens an archive, once its members are known to stay within the budget and within their stated sizes.
pub(crate) fn open<'a>(bytes: &'a [u8], budget: &mut Budget) -> Result<Archive<'a>, Problem> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    (0..archive.len()).try_for_each(|index| {
        budget.charge(archive.by_index_raw(index).map_err(damaged)?.size())
    })?;
    for index in 0..archive.len() {
        let member = archive.by_index(index).map_err(damaged)?;
        let stated = member.size();
        if io::copy(&mut member.take(stated + 1), &mut io::sink()).map_err(damaged)? != stated {
            return Err(damaged("a member does not have the length that it promises"));
        }
    }
    Ok(archive)
}

pub(crate) fn read_npz(
    mut archive: Archive<'_>,
    budget: &mut Budget,
) -> Result<Vec<(String, Value)>, Problem> {
    let mut variables = Vec::new();
    for index in 0..archive.len() {
        let member = archive.by_index(index).map_err(damaged)?;
        let (name, size) = (String::from_utf8_lossy(member.name_raw()).into_owned(), member.size());
        let Some(name) = name.strip_suffix(".npy") else { continue };
        variables.push((
            name.to_owned(),
            match npy::read(
                &mut BufReader::with_capacity(1 << 16, member),
                Some(size),
                Some(budget),
            ) {
                Err(
                    Problem::Unsupported(_)
                    | Problem::Array(
                        polyad_array::ArrayError::ModeCount(_)
                        | polyad_array::ArrayError::EmptyMode(_),
                    ),
                ) => Value::Other("no array of real numbers"),
                read => read?.0,
            },
        ));
    }
    if variables.is_empty() {
        return Err(Problem::Unsupported(
            "this archive is neither an .xlsx workbook nor an .npz file; \
         unpack it, or save it as one"
                .to_owned(),
        ));
    }
    Ok(variables)
}

pub(crate) fn write_npz(
    out: &mut dyn Write,
    variables: &[(String, Variable<'_>)],
) -> Result<(), Problem> {
    let mut archive = ZipWriter::new_stream(out);
    for (name, variable) in variables {
        let large = matches!(variable, Variable::Numbers(array) if array.values().len() >= 1 << 28);
        let options = SimpleFileOptions::default().compression_level(Some(1)).large_file(large);
        archive.start_file(format!("{name}.npy"), options).map_err(io::Error::from)?;
        match variable {
            Variable::Numbers(array) => npy::write(&mut archive, array)?,
            Variable::Text(texts) => npy::write_texts(&mut archive, texts)?,
        }
    }
    archive.finish().map_err(io::Error::from)?;
    Ok(())
}
