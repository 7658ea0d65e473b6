# Adds the CFX study's eight scores and ChaosNet's Iris matrix to the report. This downloads seven
# small tables. The papers' settings and claims are under `follow_ups` in config.yaml.
follow_ups:
  in_report: true
