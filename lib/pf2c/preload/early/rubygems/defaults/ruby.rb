# frozen_string_literal: true

# Ruby requires the -r libraries of its command line before those of RUBYOPT, where pf2c's preload is. RubyGems starts
# earlier still, and requires a file of this name if the load path has one. So this one has the preload come first.
# Every Ruby that the command runs loads it, so any version must be able to parse it.
$LOAD_PATH.delete(File.expand_path("../../..", __FILE__)) # rubocop:disable Style/ExpandPathArguments

preloads = ENV.fetch("RUBYOPT", "").b.scan(/(?:\A|\s)-r(\S*pf2c_\w*preload\.rb)(?!\S)/).flatten
command_line = "/proc/self/cmdline"

if !preloads.empty? && File.readable?(command_line) && File.binread(command_line).index(/\0-[a-zA-Z\d]*r/)
  # It is too early to load it now: Ruby has yet to start its JIT and to name the script. The first -r is the moment.
  # Ruby calls `require` on the main object for it, from no line of any file.
  define_singleton_method(:require) do |feature|
    is_from_a_file = caller_locations.to_a.any? { |location| location.lineno.nonzero? }
    next Kernel.instance_method(:require).bind(self).call(feature) if is_from_a_file

    singleton_class.send(:remove_method, :require)
    preloads.each { |preload| require preload }
    require feature
  end
end

# The file that this one has hidden. As a rule there is none, and RubyGems expects the LoadError.
require "rubygems/defaults/ruby"
