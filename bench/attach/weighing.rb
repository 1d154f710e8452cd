# frozen_string_literal: true

# Loaded into the application. At SIGURG a process collects its garbage and prints how much it has from glibc's malloc.
require "fiddle"
require_relative "../../lib/pf2c/listen"

print_statistics = Fiddle::Function.new(Fiddle::Handle::DEFAULT["malloc_stats"], [], Fiddle::TYPE_VOID)
trap(:URG) do
  2.times { GC.start }
  print_statistics.call
end
