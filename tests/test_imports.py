import graphlib

import grimp


def test_no_module_imports_itself_by_way_of_others():
    """Imports in functions and for type checking count too.

    The contracts of import-linter miss a cycle through a package's `__init__.py`.
    """
    graph = grimp.build_graph("psartm", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}

    assert len(list(graphlib.TopologicalSorter(imports).static_order())) > 100
