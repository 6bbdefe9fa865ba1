//! The categories under which AMD's tools show the rows of a database.

/// Where the category of a slice comes from.
#[derive(Clone, Copy)]
pub enum Category {
    Fixed(&'static str),
    /// The row's `category` column, through [`category_of`].
    OfRow,
}

/// Stored categories are matched by prefix, as their suffixes vary between releases.
const BY_PREFIX: [(&str, &str); 10] = [
    ("HIP_", "hip_api"),
    ("HSA_", "hsa_api"),
    ("MARKER_", "marker_api"),
    ("RCCL_", "rccl_api"),
    ("OMPT", "openmp"),
    ("KFD_", "kfd_events"),
    ("ROCDECODE_", "rocdecode_api"),
    ("ROCJPEG_", "rocjpeg_api"),
    ("ROCSHMEM_", "rocshmem_api"),
    ("HIPFILE_", "hipfile_api"),
];

/// The timeline's category for a region or a sample with this stored one.
pub fn category_of(stored: &str) -> &'static str {
    BY_PREFIX.iter().find(|(prefix, _)| stored.starts_with(prefix)).map_or("none", |&(_, category)| category)
}
