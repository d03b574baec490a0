project:
  type: website
  output-dir: _docs

website:
  title: driftnb
  search: true

format:
  html:
    theme: cosmo
    toc: true
    html-math-method: mathml
