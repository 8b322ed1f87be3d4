site_name: hnsc_dist
site_description: Cancer drivers, subtypes and prognosis from a cohort's omics files
# So that the site also opens from a disk.
use_directory_urls: false
theme:
  name: readthedocs
  # It would load its script from another host.
  highlightjs: false
extra_css: [site.css]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Start: index.md
  - Learn:
      - Tutorial: tutorial.md
      - Reading the report: report.md
      - Glossary: glossary.md
  - Use:
      - Your own data: your-data.md
      - Data from the portals: portals.md
      - Your own question: validation.md
      - Python: python.md
      - Clusters: clusters.md
  - Methods:
      - Honest p-values and accuracy: evaluation.md
      - Subtypes: subtypes.md
      - Drivers (TCI): tci.md
      - CasP: casp.md
      - IWHMB: iwhmb.md
      - Autoencoder: autoencoder.md
      - Gene pairs: gene-pairs.md
      - Your own signatures: signatures.md
      - The combined model: combined.md
      - Single cells: cells.md
  - Look up:
      - API reference: reference.md
      - Cubes, runs and models: formats.md
      - Performance: performance.md
  - Develop:
      - Architecture: architecture.md
      - Contributing: contributing.md
