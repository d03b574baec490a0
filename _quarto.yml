# `make docs` renders a staged copy of nbs/ with these settings. It fills the sidebar from the chapters' folders.
project:
  type: website
  output-dir: _docs

website:
  title: driftnb
  page-navigation: true
  sidebar:
    style: docked
    search: true
    collapse-level: 1
    contents: auto

format:
  html:
    theme: default  # system fonts, and MathML for equations: a page loads nothing from another host
    html-math-method: mathml
    css: styles.css
    toc: true
    tbl-colwidths: false
    highlight-style: github
    grid:
      sidebar-width: 280px
      body-width: 960px  # 120 columns of code
      margin-width: 200px
