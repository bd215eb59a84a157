"""What people type into the pages. Policy itself is edited in the admin."""
