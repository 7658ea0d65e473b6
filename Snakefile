# Do chaotic GLS neurons learn from a handful of samples?
#
#   fetch -> read -> search -> select -> evaluate -> gather -> figures -> report
#                    ^                   ^
#                    +-------------------+--- the data is normalised to [0, 1) in these jobs
#
# Normalisation has no rule of its own, because the min-max bounds depend on the split: they are
# fitted on the rows that the protocol allows. `read` stores raw values, and each job that runs a
# neuron (also redraw, extract, refit and experiment) scales them with luroth.neuron.scaling.Range.
# The config key is search.scaling. The GLS ensemble has its own transform: luroth.ensemble.views.
#
# The suite of 143 datasets, which gives the headline result, uses the rules in experiments.smk.
# config.yaml holds the settings, workflow/rules the rules, and workflow/luroth the code they run.

from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

ROOT = Path(str(workflow.current_basedir))


configfile: ROOT / "config.yaml"


include: "workflow/rules/jobs.smk"
include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/search.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/softmax.smk"
include: "workflow/rules/tables.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/experiments.smk"


rule all:
    default_target: True
    input:
        rules.tables.output,
        rules.report.output,
