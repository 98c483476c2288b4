"""The database: its tables, its migrations, and transactions on SQLite and PostgreSQL."""
