rocprofiler-sdk:
  rocpd:
    files:
    - captured_rank1_results.db
    path: .
    rocpd_package_version: '1.0'
