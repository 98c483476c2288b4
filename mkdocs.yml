site_name: weakspot
site_description: Find where a model fails, prove it, and say how far its score can be trusted.
use_directory_urls: false

theme:
  name: material
  font: false # Web fonts would need the network.
  features: [navigation.tabs, navigation.sections, navigation.footer, content.code.copy]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # The same anchors as on GitHub, so that one link works in both places.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - Find and fix failures:
          - audit: guides/audit.md
          - groups: guides/groups.md
          - perturb: guides/perturb.md
          - repair: guides/repair.md
      - Release and production:
          - check: guides/check.md
          - shift: guides/shift.md
          - monitor: guides/monitor.md
      - Choose a model:
          - compare: guides/compare.md
          - rank: guides/rank.md
      - Benchmarks and judges:
          - judge: guides/judge.md
          - corroborate: guides/corroborate.md
          - shortcuts: guides/shortcuts.md
      - Bias and hard examples:
          - Fairness: guides/fairness.md
          - stereotypes: guides/stereotypes.md
          - bench: guides/bench.md
      - Your data:
          - Context and hypotheses: guides/context.md
          - Dependent rows: guides/dependent-rows.md
          - Weights: guides/weights.md
          - Text, images and LLMs: guides/beyond-tables.md
          - Large tables: guides/scale.md
  - Reference:
      - reference/glossary.md
      - reference/api.md
      - reference/inputs.md
      - reference/outputs.md
      - Metrics and costs: reference/metrics.md
      - reference/reports.md
      - reference/sql.md
      - reference/data.md
  - Methods:
      - methods/method.md
      - Benchmarks:
          - methods/benchmarks/index.md
          - methods/benchmarks/weak-spots.md
          - methods/benchmarks/defects.md
          - methods/benchmarks/other-tools.md
          - methods/benchmarks/dependent-rows.md
          - methods/benchmarks/weights.md
          - methods/benchmarks/text-and-images.md
          - methods/benchmarks/scorecard.md
          - methods/benchmarks/repair.md
          - methods/benchmarks/shift.md
          - methods/benchmarks/monitor.md
          - methods/benchmarks/groups.md
          - methods/benchmarks/compare.md
          - methods/benchmarks/check.md
          - methods/benchmarks/rank.md
          - methods/benchmarks/judge.md
          - methods/benchmarks/corroborate.md
          - methods/benchmarks/probes.md
          - methods/benchmarks/bench.md
          - methods/benchmarks/speed.md
          - methods/benchmarks/scale.md
  - Development:
      - contributing.md
      - architecture.md
