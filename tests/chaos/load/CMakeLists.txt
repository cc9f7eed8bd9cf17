stele_layer(stele_chaos_load DIRECTORY tests/chaos/load USES stele_client)
add_executable(chaos_load main.c)
target_link_libraries(chaos_load PRIVATE stele_chaos_load)
set_target_properties(chaos_load PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/drivers)
