# frozen_string_literal: true

require "rake/extensiontask"

ENV["PF2C_STRICT_BUILD"] ||= "1"

extension = Rake::ExtensionTask.new("pf2c") do |task|
  task.lib_dir = "lib/pf2c/#{RUBY_VERSION[/\A\d+\.\d+/]}"
  task.source_pattern = "**/*.{c,h}"
end
build_directory = File.join(extension.tmp_dir, extension.platform, "pf2c", RUBY_VERSION)
lock = nil

task :prepare_build do
  mkdir_p build_directory, verbose: false
  lock = File.open("#{build_directory}.lock", "w") # rubocop:disable Style/FileOpen -- held until the build is done
  lock.flock(File::LOCK_EX)

  # extconf.rb lists the sources in the Makefile, which is stale once one is added or removed.
  makefile = File.join(build_directory, "Makefile")
  listed = File.exist?(makefile) ? File.read(makefile)[/^OBJS = (.*)/, 1].split : []
  rm_f makefile, verbose: false unless listed.sort == Dir["**/*.c", base: "ext/pf2c"].map { _1.ext("o") }.sort
end

Rake::Task[:compile].prerequisites.unshift(:prepare_build)
task(:compile) { lock.close }
