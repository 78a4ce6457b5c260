//! Refusing work that the machine cannot hold. A system promises memory that it lacks, and kills a process that uses it.

use polyad_array::ArrayView;
use sysinfo::System;

use crate::{AnalysisError, Method};

/// Below this many bytes, the machine is not asked.
const MODEST: f64 = 1e9;

/// Returns an error unless so many numbers fit into the memory of the machine, or of its container.
pub(crate) fn require_room(numbers: f64) -> Result<(), AnalysisError> {
    let needed = 8.0 * numbers;
    if needed < MODEST {
        return Ok(());
    }
    let Ok(mut system) = System::new() else { return Ok(()) };
    system.refresh_memory();
    let total =
        system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory) as f64;
    if total > 0.0 && needed > total {
        Err(AnalysisError::Memory { needed, total })
    } else {
        Ok(())
    }
}

impl Method {
    /// Refuses a fit whose least working memory is more than there is.
    pub(crate) fn require_room(
        &self,
        array: &ArrayView<'_>,
        weighted: bool,
    ) -> Result<(), AnalysisError> {
        // Extrapolation remembers about this many sets of parameters.
        const HISTORY: f64 = 16.0;
        let (cells, lengths) =
            (array.values().len() as f64, array.shape().iter().map(|&levels| levels as f64));
        let (rank, longest) = (
            self.largest_rank().min(polyad_fit::MAX_RANK) as f64,
            lengths.clone().fold(1.0, f64::max),
        );
        let (copies, rows) = match self {
            Self::Parafac2 { roles, .. } => {
                let length =
                    |mode: polyad_array::Mode| lengths.clone().nth(mode.index()).unwrap_or(1.0);
                (4.0, length(roles.varying) * length(roles.slabs))
            }
            Self::Shifted(_) => (4.0, longest),
            _ => (1.0, longest.max(cells.sqrt())),
        };
        let even = copies * cells + HISTORY * rank * longest.min(rows) + rank * rows;
        // With missing cells or weights, each level can have a Gram matrix of its own.
        let uneven = even + 2.0 * cells + rank * rank * rows;
        require_room(even)?;
        require_room(uneven)
            .or_else(|error| if weighted || !array.is_complete() { Err(error) } else { Ok(()) })
    }
}
