# frozen_string_literal: true

require "open3"
require_relative "c_build"
require_relative "include_rules"

desc "Run every linter (ONLY=word,word chooses files, except for Steep, lint:includes and lint:syntax)"
task lint: %w[lint:rubocop lint:format lint:includes lint:syntax lint:tidy lint:steep]

namespace :lint do
  desc "Run RuboCop"
  task :rubocop do
    sh "rubocop", "--format=quiet", *(CBuild.chosen("{bench,examples,ext,lib,rakelib,spec}/**/*.rb") if ENV["ONLY"])
  end

  desc "Check the layout of the C code"
  task :format do
    sh "clang-format", "--dry-run", "--Werror", *CBuild.chosen("{bench,ext,spec}/**/*.{c,h}"), verbose: false
  end

  desc "Check that the C code keeps to its layers, and has no cycles"
  task :includes do
    faults = IncludeRules.new("ext/pf2c").faults
    abort faults.join("\n") if faults.any?
  end

  desc "Check that Ruby 3.3.0 can parse the Ruby code"
  task :syntax do
    require_relative "forwarding_rule"
    files = Dir["exe/*", "{bench,examples,ext,lib,rakelib,spec}/**/*.{rb,rake}"] - ["spec/lint/forwarding_rule_spec.rb"]
    places = files.flat_map { |file| ForwardingRule.lines_in(File.read(file)).map { "#{file}:#{_1}" } }
    abort places.map { "#{_1}: Ruby 3.3.0 needs a name for an &, * or ** inside a block\n" }.join if places.any?
  end

  desc "Run clang-tidy (TIDY_NODES=225000 follows more paths, in five times as long)"
  task :tidy do
    ruby_headers = RbConfig::CONFIG.values_at("rubyhdrdir", "rubyarchhdrdir").flat_map { ["-isystem", _1] }
    # A Ruby built with a newer compiler includes <stdckdint.h>, which clang 14 lacks; Ruby's own file stands in.
    ruby_headers.push("-idirafter", File.join(RbConfig::CONFIG["rubyhdrdir"], "ruby", "internal"))
    # The analyzer takes nine tenths of the time at clang's own limit of 225,000 nodes a function.
    budget = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=#{ENV.fetch("TIDY_NODES", 15_000)}"]
    flags = [*CBuild::LANGUAGE, *ruby_headers, *budget]
    pending = Queue.new(CBuild.chosen("{bench,ext,spec}/**/*.c").each_slice(10)).close
    failures = Queue.new
    Array.new(Etc.nprocessors) do
      Thread.new do
        while (sources = pending.pop)
          output, status = Open3.capture2e("clang-tidy", "--quiet", *sources, "--", *flags)
          failures << output unless status.success?
        end
      end
    end.each(&:join)
    abort Array.new(failures.size) { failures.pop }.join unless failures.empty?
  end

  desc "Check the types of lib/ against sig/"
  task :steep do
    sh "steep", "check", "--jobs=#{Etc.nprocessors}"
  end
end
