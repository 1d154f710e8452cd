# frozen_string_literal: true

# Whether native frames are right, and what they cost, on the running Ruby and JIT:
#
#   ruby [--yjit] bench/native.rb      NATIVE_S=1 is the time for each workload; ROUNDS=21; SHOW=1 lists the misses
require "json"
require "openssl"
require "zlib"
require_relative "../lib/pf2c"
require_relative "support/harness"

module Bench
  # Each workload is one Ruby method that spends its time in C.
  class NativeWork
    # What must follow the method in a stack: the C method that it calls, then the C function that does the work.
    RIGHT = {
      zlib: /Zlib(::Deflate)?.deflate;.*\bdeflate(;|$)/,
      openssl: /OpenSSL::Digest#update;.*\b(SHA256_Update|sha256_block\w*)(;|$)/,
      json: /JSON::Ext::Parser[#.]parse;.*\b(cParser_(m_)?parse|JSON_parse_\w+)(;|$)/,
      regexp: /Regexp#match;.*\b(onig_search\w*|search_in_range|match_at)(;|$)/
    }.freeze

    def initialize
      random = Random.new(1)
      rows = Array.new(2000) { { id: _1, name: random.bytes(8).unpack1("H*"), scores: Array.new(5) { random.rand } } }
      @text = JSON.generate(rows)
      @digest = OpenSSL::Digest.new("SHA256")
    end

    def zlib = Zlib::Deflate.deflate(@text)
    def openssl = @digest.update(@text)
    def json = JSON.parse(@text)
    def regexp = /(\d+)\.(\d+)[a-z]\w*!/.match(@text)
    def all = RIGHT.each_key { public_send(_1) }
  end

  # Scores the profiles of those workloads, and times their samples.
  module Native
    SECONDS = Float(ENV.fetch("NATIVE_S", 1))
    ROUNDS = Integer(ENV.fetch("ROUNDS", 21))
    WORK = NativeWork.new

    module_function

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

    def profile(seconds, **)
      finish = now + seconds
      Pf2c.profile(interval_ms: 1, time_mode: :cpu, **) { yield while now < finish }
    end

    # Collections are left out: their C functions are the collector's, whatever the workload.
    def score(name, pattern)
      40.times { WORK.public_send(name) }
      stacks = outside_gc(profile(SECONDS) { WORK.public_send(name) })
      right, wrong = stacks.partition { |stack, _| right?(stack, /NativeWork##{name};(JSON.parse;)?#{pattern}/) }
      puts format("%<name>-8s %<share>5.1f%% in the right C function under the right caller",
                  name:, share: 100.0 * right.sum(&:last) / stacks.sum(&:last))
      wrong.max_by(5, &:last).each { puts "    #{_1.join(" ")}" } if ENV["SHOW"]
    end

    def outside_gc(recorded)
      stacks = Profilers::Own.new.stacks(recorded).map { |frames, weight| [frames.join(";"), weight] }
      stacks.reject { |stack, _weight| stack.include?(";[gc") }
    end

    def right?(stack, pattern) = stack.match?(pattern) && !stack.include?("[truncated]")

    def at_depth(depth, &) = depth > 1 ? at_depth(depth - 1, &) : yield

    def sample_cost(depth, native)
      stats = at_depth(depth) { profile(SECONDS / 10, native:) { WORK.all } }.stats
      stats[:sampling_ms] * 1000 / stats[:samples]
    end

    # The lower quartile, since a sample that the scheduler interrupts is charged for the wait.
    def cost(depth)
      rounds = Array.new(ROUNDS) { [false, true].map { sample_cost(depth, _1) } }
      without, with = rounds.transpose.map { _1.sort[ROUNDS / 4] }
      puts format("depth %<depth>3d: a sample takes %<without>.1f us, %<with>.1f with native frames (%<added>+.1f)",
                  depth:, without:, with:, added: with - without)
    end
  end
end

puts Bench::Harness.machine
Bench::NativeWork::RIGHT.each { |name, pattern| Bench::Native.score(name, pattern) }
[10, 200].each { Bench::Native.cost(_1) }
