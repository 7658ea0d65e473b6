# Adds the CFX study's 32 scores and ChaosNet's Iris matrix to the report. This downloads seven
# small datasets. The papers' settings and claims are under `follow_ups` in config.yaml.
follow_ups:
  in_report: true
