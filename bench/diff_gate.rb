# frozen_string_literal: true

# How `pf2c diff --fail-over 5` does on real recordings: every ordered pair of runs of one program should pass, and
# every run with a planted 10% regression should fail, by name. RUNS sets the number of runs.

require "open3"
require "tmpdir"

PF2C = [RbConfig.ruby, File.expand_path("../exe/pf2c", __dir__)].freeze
RUNS = Integer(ENV.fetch("RUNS", "4"))

def record(path, shape, regression)
  system(*PF2C, "record", "--quiet", "--interval-ms", "1", "-o", path, "--",
         RbConfig.ruby, File.join(__dir__, "diff_gate/workload.rb"), shape, regression.to_s, exception: true)
  path
end

def complaints(pairs) = pairs.map { |pair| Open3.capture3(*PF2C, "diff", "--fail-over", "5", *pair)[1] }

Dir.mktmpdir do |directory|
  %w[mixed phases helper].each do |shape|
    usual, slower = Array.new(RUNS) do |run|
      [0, 0.1].map { record(File.join(directory, "#{shape}-#{_1}-#{run}.msgpack"), shape, _1) }
    end.transpose
    same = complaints(usual.permutation(2))
    planted = complaints(usual.product(slower))
    puts "#{shape}: #{same.count(&:empty?)} of #{same.size} equal pairs passed, " \
         "#{planted.grep(/planted/).size} of #{planted.size} regressions were named"
    puts same.reject(&:empty?)
  end
end
