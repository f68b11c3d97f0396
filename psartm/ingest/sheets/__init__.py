"""Tables with named columns, in CSV and TSV files and in workbooks."""
