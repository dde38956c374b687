"""What each substitute holds, said in terms of the tables that it stands in for."""
