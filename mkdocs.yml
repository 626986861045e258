site_name: Ratecraft
site_dir: build/site
strict: true
use_directory_urls: false
theme: {name: readthedocs, highlightjs: false}
extra_css: [tables.css]
exclude_docs: "*.py"
validation: {omitted_files: warn, anchors: warn, unrecognized_links: warn}
nav:
  - Start: [index.md, tutorial.md, comparison.md]
  - Input: [text-models.md, sbml.md, petab.md, tellurium.md, tables.md, limits.md]
  - Running: [authoring.md, configuration.md, command-line.md, workbench.md, report.md, long-runs.md]
  - Fitting: [simulation.md, fitting.md, objectives.md, increments.md]
  - Uncertainty: [identifiability.md, design.md, sampling.md, metabolic.md]
  - Design: [behaviours.md, robustness.md]
  - Gene networks: [expression.md, networks.md]
  - Programming: [embedding.md, plugins.md, architecture.md, reference.md]
  - Evidence: [conformance.md, performance.md]
