"""Many runs of one case, and what they show.

draws, studyfile        a study's YAML, as plain data
design, vectors         a run's number -> its trial
preparation, check      what is refused before any run, and the files that the runs read
fault_times             faults whose times fall between ticks
shared_start            the moment from which the runs may all start, and the state that they share
late_changes            what came too late to act, in runs from that moment
bench, workers          a trial -> its result; what a study asks of whatever runs many
local                   workers on this machine
cluster, cluster_link   workers on Dask, and the connection to its scheduler
bundle, bundle_entries  the sources that those workers are sent
cluster_worker          what runs on one, with its cluster_process, and cluster_bench inside that
store                   results on disk, so that a study resumes
pass_rates              what a finished study leaves for the report
statistics, tally       results -> a finding for each requirement
groups                  findings by variant and by grid point
pairs                   whether an input with no clear influence moves any margin
search, timing          where a verdict changes with a value, or with finer steps
worst, least_margin     the inputs that together leave the least margin, and the method that finds them
fit, sampler            a log's columns against ports, and those ports at the log's times
least_squares, residuals  the values that fit best, their intervals, and what puts them in doubt
schemas                 JSON Schemas of a Twin's files, from their readers' keys
probing                 what those searches ask of the runner
runner                  all of these in order, on a thread
"""
