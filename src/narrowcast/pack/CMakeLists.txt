find_package(hwy 1.0.3 REQUIRED)

narrowcast_layer(pack
  SOURCES shape.cc lanes/route.cc
  USES narrowcast::number
  PRIVATE hwy::hwy fmt::fmt Threads::Threads)
