all_functions = []
