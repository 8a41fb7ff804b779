"""SysML v2."""
