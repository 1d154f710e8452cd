# frozen_string_literal: true

desc "Test the SQL scrubber against real PostgreSQL, MariaDB and SQLite (needs the gems pg and mysql2; SEED=1 COUNT=N)"
task(:sql) { ruby "-Ilib", "spec/stress/sql/differential.rb" }
