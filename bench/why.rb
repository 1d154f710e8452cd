# frozen_string_literal: true

# Holds `pf2c why` to the faults that are planted in examples/rails_app. docs/benchmarks.md explains the method.
require_relative "why/planted"

$stdout.sync = true
puts Bench::Harness.machine
begin
  exit Bench::Why::Planted.new.run
rescue Bench::Harness::Failure => e
  abort e.message
end
