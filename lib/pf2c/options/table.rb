# frozen_string_literal: true

require_relative "../boot/linux_only"
require_relative "../output/formats"

module Pf2c
  class Options
    # `kind` names the method of Checker that checks a value, and `allowed` is its range or its choices.
    Option = Struct.new(:name, :kind, :default, :allowed, :placeholder, :help, :needs_linux, :needs_layout,
                        keyword_init: true)
    class Option
      # Threads are Ruby objects, which no text can name.
      def keyword_only? = kind == :threads

      def variable = "PF2C_#{name.upcase}"
    end

    # Every option, defined once. Its reader, flag, variable, YAML key, checks and help all come from its row.
    TABLE = [
      { name: :time_mode, kind: :choice, default: :cpu, allowed: %i[cpu wall], placeholder: "MODE",
        help: "cpu, or wall to record waiting too" },
      { name: :interval_ms, kind: :number, default: 9.0, allowed: 0.05..10_000, placeholder: "MS",
        help: "Milliseconds between samples" },
      { name: :engine, kind: :choice, default: :auto, allowed: %i[auto portable], placeholder: "ENGINE",
        help: "auto, or portable to use no timers" },
      { name: :threads, kind: :threads, default: :all },
      { name: :out, kind: :path_or_io, placeholder: "FILE", help: "Where to save the profile" },
      { name: :format, kind: :choice, allowed: Formats::NAMES, placeholder: "FORMAT",
        help: "The format to save in, if the name does not say" },
      { name: :native, kind: :boolean, default: LinuxOnly.available?, needs_linux: true,
        help: "C and JIT frames under the top Ruby frame" },
      { name: :native_lines, kind: :boolean, default: false, needs_linux: true,
        help: "Source lines and inlined calls of native frames" },
      { name: :children, kind: :boolean, default: true, help: "Record child processes too" },
      { name: :flush_s, kind: :number, default: 2.0, allowed: 0.01..86_400, placeholder: "SECONDS",
        help: "Seconds that a killed process may lose" },
      { name: :allocations, kind: :boolean, default: false, help: "Sample Ruby objects as they are made" },
      { name: :allocation_interval, kind: :integer, default: 1000, allowed: 1..(10**9), placeholder: "OBJECTS",
        help: "The mean gap between sampled objects; 1 is exact" },
      { name: :retained, kind: :boolean, default: false, needs_layout: true,
        help: "Find which sampled objects stay alive" },
      { name: :malloc, kind: :boolean, default: false, needs_linux: true,
        help: "Sample native allocations, and find which stay" },
      { name: :malloc_interval, kind: :integer, default: 524_288, allowed: 1..(10**12), placeholder: "BYTES",
        help: "The mean gap between sampled bytes" },
      { name: :io, kind: :boolean, default: false, needs_linux: true, help: "Count and time system I/O calls" },
      { name: :exceptions, kind: :boolean, default: true, help: "Sample exceptions as they are raised" },
      { name: :mark_requires, kind: :boolean, default: false, help: "Put each require on the timeline" },
      { name: :command_line, kind: :boolean, default: false, help: "Keep the arguments, which may hold secrets" },
      { name: :rotate_s, kind: :integer, allowed: 1..86_400, placeholder: "SECONDS",
        help: "Write a file for each period, in the directory out" },
      { name: :max_disk_mb, kind: :number, default: 256.0, allowed: 0.01..10_000_000, placeholder: "MB",
        help: "Delete the oldest periods beyond this size" },
      { name: :toggle_signal, kind: :signal, placeholder: "SIGNAL",
        help: "Start idle; this signal starts and stops profiling" },
      { name: :heap_signal, kind: :signal, placeholder: "SIGNAL", needs_linux: true, needs_layout: true,
        help: "Dump the heap on this signal" },
      { name: :heap_out, kind: :path, default: "heap-%p-%n.json", placeholder: "PATTERN",
        help: "Where heap dumps go; %p is the pid, %n a count" },
      { name: :labels, kind: :labels, default: {}.freeze, placeholder: "KEY=VALUE", # steep:ignore
        help: "A label for every sample; may be repeated" },
      { name: :config, kind: :path, placeholder: "FILE", help: "A YAML file of options" }
    ].to_h { |row| [row[:name], Option.new(**row).freeze] }.freeze
  end
end
