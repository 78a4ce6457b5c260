//! The format of MATLAB 7.3, which is HDF5: structs are groups, cells are references, and shapes are reversed.

use hdf5_pure::{AttrValue, DType, Dataset, File, Group, Object};
use polyad_array::{Array, Order};

use super::{damaged, text_rows};
use crate::Problem;
use crate::limits::{Budget, require_shallow};
use crate::variables::Value;

/// What a value costs besides its contents. It also bounds the time that references to each other can take.
const OVERHEAD: u64 = 1024;

pub(super) fn read(bytes: Vec<u8>) -> Result<Vec<(String, Value)>, Problem> {
    let mut budget = Budget::for_file(bytes.len());
    members(&File::from_bytes(bytes).map_err(damaged)?.root(), &mut budget, 0)
}

fn members(
    group: &Group,
    budget: &mut Budget,
    depth: usize,
) -> Result<Vec<(String, Value)>, Problem> {
    let mut members = Vec::new();
    for name in group.datasets().map_err(damaged)? {
        members.push((
            name.clone(),
            value(
                &Object::Dataset(Box::new(group.dataset(&name).map_err(damaged)?)),
                budget,
                depth,
            )?,
        ));
    }
    // Groups whose names begin with # hold what the references point to.
    for name in group.groups().map_err(damaged)?.into_iter().filter(|name| !name.starts_with('#')) {
        members.push((
            name.clone(),
            value(&Object::Group(group.group(&name).map_err(damaged)?), budget, depth)?,
        ));
    }
    Ok(members)
}

fn value(object: &Object, budget: &mut Budget, depth: usize) -> Result<Value, Problem> {
    require_shallow(depth)?;
    budget.charge(OVERHEAD)?;
    match object {
        Object::Group(group) if group.attrs().map_err(damaged)?.contains_key("MATLAB_sparse") => {
            Ok(Value::Other("sparse"))
        }
        Object::Group(group) => Ok(Value::Fields(members(group, budget, depth + 1)?)),
        Object::Dataset(dataset) => contents(dataset, budget, depth),
        _ => Ok(Value::Other("an object")),
    }
}

fn contents(dataset: &Dataset, budget: &mut Budget, depth: usize) -> Result<Value, Problem> {
    let (attributes, lengths) =
        (dataset.attrs().map_err(damaged)?, dataset.shape().map_err(damaged)?);
    budget.charge(lengths.iter().fold(8, |bytes: u64, &levels| bytes.saturating_mul(levels)))?;
    let shape: Vec<_> = lengths.iter().rev().map(|&levels| levels as usize).collect();
    let rows = shape.first().copied().unwrap_or(1);
    Ok(
        match (
            dataset.dtype().map_err(damaged)?,
            attributes.get("MATLAB_class").and_then(AttrValue::as_str),
        ) {
            _ if attributes.contains_key("MATLAB_empty")
                || shape.contains(&0)
                || shape.is_empty() =>
            {
                Value::Other("empty")
            }
            _ if attributes.contains_key("MATLAB_object_decode") => Value::Other("an object"),
            (DType::ObjectReference, _) => {
                let items = dataset.dereference().map_err(damaged)?;
                Value::Cells(
                    rows,
                    items
                        .iter()
                        .map(|item| value(item, budget, depth + 1))
                        .collect::<Result<_, _>>()?,
                )
            }
            (DType::Compound(_), _) => Value::Other("complex"),
            (DType::U16, Some("char")) => text_rows(&dataset.read_u16().map_err(damaged)?, rows),
            (
                DType::F64
                | DType::F32
                | DType::I8
                | DType::I16
                | DType::I32
                | DType::I64
                | DType::U8
                | DType::U16
                | DType::U32
                | DType::U64,
                _,
            ) => Value::Numbers(Array::new(
                dataset.read_f64().map_err(damaged)?,
                &shape,
                Order::Fortran,
            )?),
            _ => Value::Other("an object"),
        },
    )
}
