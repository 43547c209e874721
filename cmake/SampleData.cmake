# The terrain of the demo and the manual: in a conda environment's Matplotlib, else in Debian's
# python-matplotlib-data.
file(GLOB samples $ENV{CONDA_PREFIX}/lib/python3*/site-packages/matplotlib/mpl-data/sample_data)
list(APPEND samples /usr/share/matplotlib/mpl-data/sample_data)
list(GET samples 0 samples)
set(MATPLOTLIB_SAMPLES ${samples} CACHE PATH "The folder of Matplotlib's sample data")
