# frozen_string_literal: true

# Runs one workload under one profiler, and prints "seen PHASE MICROSECONDS" after the workload's own lines.
require_relative "profilers"

workload, name, interval_ms = ARGV
profiler = Bench::Profilers.load(name, File.basename(workload)[/\A(cpu|wall)/], interval_ms)
profiler.start
load workload
seen = Hash.new(0)
profiler.stacks(profiler.stop).each { |frames, weight| seen[frames.join(";")[/\bphase_\w+/]] += weight }
seen.except(nil).each { |phase, weight| puts "seen #{phase} #{weight.round}" }
