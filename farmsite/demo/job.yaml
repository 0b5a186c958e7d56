# `farm demo` copies this file and shot.py to a new folder, and adds `env: {PYTHON: ...}`.
name: demo fractal zoom
show: demo
shot: zoom
layers:
  - name: render
    command: '"$PYTHON" shot.py render {frame}'
    min_cores: 0.9
    frames: 1-24
    outputs: ["render.{frame:04}.png"]
  - name: comp
    command: '"$PYTHON" shot.py comp {frame}'
    min_cores: 0.9
    frames: 1-24
    depends: [{layer: render, type: frame_by_frame}]
    outputs: ["comp.{frame:04}.png"]
  - name: animation
    command: '"$PYTHON" shot.py animation 24'
    min_cores: 0.9
    depends: [{layer: comp}]
    outputs: [shot.gif]
