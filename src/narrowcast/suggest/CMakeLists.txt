find_package(hwy 1.0.3 REQUIRED)

set_source_files_properties(kernels.cc PROPERTIES COMPILE_OPTIONS -fno-tree-vectorize)
# These only write text.
set_source_files_properties(report_page.cc schema_text.cc PROPERTIES COMPILE_OPTIONS -O1)

narrowcast_layer(suggest
  SOURCES
    bound.cc evidence.cc kernels.cc ladders.cc suggest.cc survey.cc trial.cc
    proposal.cc report_page.cc schema_text.cc
  USES narrowcast::pack
  PRIVATE hwy::hwy fmt::fmt)
