"""Sets of PDFs and fragmentation functions, and the constants of QCD."""
