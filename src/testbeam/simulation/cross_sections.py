from testbeam.models.cross_sections import CrossSection, Table, cross_section, processes, tables

__all__ = ["CrossSection", "Table", "cross_section", "processes", "tables"]
