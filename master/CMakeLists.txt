stele_layer(stele_master DIRECTORY master USES stele_common)
