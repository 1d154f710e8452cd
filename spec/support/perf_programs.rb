# frozen_string_literal: true

require "fileutils"
require "open3"

# Runs programs under pf2c/perf in the working directory, and removes the maps that they leave in /tmp.
module PerfPrograms
  LIB = File.expand_path("../../lib", __dir__)
  EXE = File.expand_path("../../exe/pf2c", __dir__)
  Run = Data.define(:out, :err, :status)

  def self.included(group) = group.after { perf_pids.each { FileUtils.rm_f("/tmp/perf-#{_1}.map") } }

  def run_ruby(*, env: {})
    env = { "RUBYOPT" => nil, "PF2C_PERF_DIR" => Dir.pwd, **env }
    Run.new(*Open3.capture3(env, RbConfig.ruby, "-I", LIB, "-I", ".", *))
  end

  # What the script prints, after pf2c/perf is loaded.
  def perf_output(script, *flags, env: {})
    run = run_ruby(*flags, "-e", "require 'pf2c/perf'", "-e", script, env:)
    expect(run).to have_attributes(status: be_success), run.err
    run.out
  end

  def perf_pids = Dir["**/jit{,ted}-*"].map { File.basename(_1)[/\d+/].to_i }.uniq

  def perf_map(pid = perf_pids.first) = File.readlines("/tmp/perf-#{pid}.map", chomp: true, encoding: "UTF-8")

  def perf_names(...) = perf_map(...).filter_map { _1[/\A\h+ \h+ ruby::(\S+)/, 1] }
end
