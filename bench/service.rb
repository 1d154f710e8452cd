# frozen_string_literal: true

# Profiles examples/rails_app under wrk, and measures what labels cost. docs/services.md explains the method.
require_relative "service/attribution"
require_relative "service/calls"
require_relative "service/cost"

$stdout.sync = true
puts Bench::Harness.machine
parts = { "calls" => Bench::Service::Calls, "attribution" => Bench::Service::Attribution, "cost" => Bench::Service::Cost }
Bench::Harness.list("PARTS", parts.keys).each do |name|
  puts
  parts.fetch(name) { abort "Unknown part: #{name}; there are #{parts.keys.join(", ")}" }.new.run
rescue Bench::Harness::Failure => e
  abort "#{name} failed: #{e.message}"
end
