"""Scenes of one network, /Net, written tersely."""

from twins import write_twin


def member(name, source, *lines):
    address = source if source.endswith(".mo") else f"lunco://models/Lunar/{source}.mo"
    body = "".join(f"        {line}\n" for line in (f"uniform asset info:sourceAsset = @{address}@", *lines))
    return f'    def Scope "{name}" (prepend apiSchemas = ["LunCoProgramAPI"])\n    {{\n{body}    }}\n'


def on(connector, other, theirs=None):
    return f"token connectors:{connector}.connect = </Net/{other}.connectors:{theirs or connector}>"


def network(folder, *members, root=(), outside="", files=None, tick=None):
    clock = f'def PhysicsScene "Clock"\n{{\n    double lunco:physics:tick = {tick}\n}}\n' if tick else ""
    lines = "".join(f"    {line}\n" for line in (root or ["rel collection:components:includes = </Net>"]))
    scene = f'def Scope "Net" (prepend apiSchemas = ["CollectionAPI:components"])\n{{\n{lines}{"".join(members)}}}\n'
    return write_twin(folder, scene + outside + clock, files)
