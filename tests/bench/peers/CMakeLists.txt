# What tests/bench/compare runs.
add_custom_target(comparison)
add_dependencies(comparison stele-bench stele-engine-bench stele-standalone stele_program)

if(ROCKSDB_LIBRARY)
  add_executable(stele-rocksdb-synced rocksdb_synced.c)
  target_link_libraries(stele-rocksdb-synced PRIVATE stele_bench ${ROCKSDB_LIBRARY})
  add_dependencies(comparison stele-rocksdb-synced)
endif()
