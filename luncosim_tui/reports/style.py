"""How the HTML reports look, on a screen and on paper."""

PLOT_STYLE = """
svg text { fill: #222 }
.window { fill: #e4e9f0; stroke: #9aa7b8; stroke-width: .5 } .grid { stroke: #ddd } .frame { fill: none; stroke: #555 }
.signal { fill: #14477d; stroke: #14477d; stroke-width: 1.6; stroke-linejoin: round; stroke-linecap: round }
.limit { stroke: #a01414; stroke-width: 1.5; stroke-dasharray: 7 4 } .mark { stroke: #222; stroke-dasharray: 1 3 }
svg .limit-name { fill: #a01414; font-weight: 600; stroke: #fff; stroke-width: 3; paint-order: stroke }
"""
STYLE = (
    PLOT_STYLE
    + """
body { font: 14px/1.4 system-ui, sans-serif; color: #111; background: #fff; max-width: 1280px; margin: 2em auto;
  padding: 0 1.5em }
h1 { font-size: 1.7em; margin: 0 } h2 { margin: 1.6em 0 .5em; border-bottom: 2px solid #111 }
h3, h4 { margin: .5em 0 .2em; font-size: 1.05em } h4 { font-size: 1em } p { margin: .35em 0 }
h2, h3, h4 { break-after: avoid } a { color: #14477d } nav a, .ids a { margin-right: .7em }
small { display: block; color: #444; font-size: .88em }
.headline { font-size: 1.2em; font-weight: 600 }
.caveat { border: 2px solid #111; padding: .5em .8em; margin: .8em 0 }
table { border-collapse: collapse; width: 100%; font-size: .93em; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: .3em .5em; border-bottom: 1px solid #ccc }
th { border-bottom: 1px solid #111; background: #f1f1f1; position: sticky; top: 0 }
tr, figure, section, .evidence, .signoffs, .approval { break-inside: avoid }
td, dd, h3, p { overflow-wrap: break-word } dd, h3 { overflow-wrap: anywhere }
.matrix a, .ids a, .answer a, .number { white-space: nowrap }
.matrix td:nth-child(2) { min-width: 16em; overflow-wrap: anywhere }
.matrix td:first-child small { font-size: .75em }
tr.group th { position: static; background: #e4e9f0; border-bottom: 0; font-size: 1.05em; break-after: avoid }
.cover { display: grid; grid-template-columns: 2fr 3fr; gap: 2em; align-items: start; margin: 1em 0 }
.tiles { display: flex; gap: .7em }
.tile { flex: 1; border: 1px solid #bbb; border-top: 5px solid #bbb; padding: .4em .7em;
  color: #444; text-decoration: none } .tile b { display: block; font-size: 2em; line-height: 1.15 }
.tile.good { border-top-color: #14602c; color: #14602c } .tile.bad { border-top-color: #a01414; color: #a01414 }
.tile.watch { border-top-color: #b87400; color: #7a4b00 } .thin { color: #7a4b00; font-weight: 700; padding: 0 .4em }
.answer { margin: .9em 0 } .answer h3 { font-size: 1.15em } .counts { width: auto; min-width: 50% }
.counts td + td, .counts th + th { text-align: right } figure.timeline { max-width: 1100px }
h3.subsystem { font-size: 1.25em; margin-top: 1.4em }
.status { font-weight: 700; white-space: nowrap; padding: 0 .35em; border: 1px solid transparent }
.pass { color: #14602c } .fail, .error { color: #a01414; border: 2px solid }
.stale, .inconclusive, .vacuous { color: #7a4b00; border-color: currentColor } .unverified, .waived { color: #444 }
.signed { border: 1px dashed; font-style: italic }
section { border-top: 1px solid #888; margin-top: 1em } section:target { outline: 2px solid #14477d }
dl { display: grid; grid-template-columns: 7.5em 1fr; gap: 0 .6em; margin: .3em 0; font-size: .93em }
dt { color: #444 } dd { margin: 0 }
.signoffs { border: 1px dashed #111; padding: .3em .6em }
.evidence { display: grid; grid-template-columns: 1fr 1fr; gap: 1.2em; border-left: 3px solid #bbb; padding-left: .8em;
  margin: .5em 0 }
figure { margin: .4em 0; max-width: 560px } figcaption { font-size: .9em; font-weight: 600 }
svg { width: 100%; font-size: 11px }
.bar { fill: #14477d } .bar.short { fill: #f3d0d0; stroke: #a01414 } .track { fill: #e4e9f0 }
.dot { fill: #14477d; fill-opacity: .6 } .cross { stroke: #a01414; stroke-width: 1.3 }
svg.gauge { width: 160px; height: 12px; margin-right: .6em; vertical-align: -1px; overflow: visible }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(32em, 100%), 1fr)); gap: 0 1.2em }
.figures figcaption, code { overflow-wrap: anywhere } .rates td:nth-child(n+2) { white-space: nowrap }
.approval td { height: 3em; width: 25%; border: 1px solid #888; vertical-align: middle }
@media screen and (max-width: 800px) { .evidence, .cover { display: block } }
@page { size: landscape; margin: 14mm; @bottom-right { content: counter(page) " / " counter(pages); font-size: 8pt } }
@media print { body { font-size: 9pt; margin: 0; padding: 0; max-width: none } nav { display: none }
  th { position: static } a { color: inherit; text-decoration: none } figure { max-width: 110mm } }
"""
)
