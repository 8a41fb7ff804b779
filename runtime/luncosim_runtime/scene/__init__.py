"""twin.toml and a USD stage become a Mission: frozen, plain data in SI with +Y up.

Only `read` and the modules under it import USD.
"""
