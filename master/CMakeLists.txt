stele_layer(stele_master DIRECTORY master USES stele_common PkgConfig::jansson)

add_executable(stele-master main.c)
target_link_libraries(stele-master PRIVATE stele_master stele_any_store stele_http)
