# frozen_string_literal: true

require_relative "../option_flags"

module Pf2c
  module CLI
    class Record
      # Tells of the options that were asked for, but that a running process does not follow.
      class Misfits
        # Each needs Ruby code to have run in the process.
        AT_BOOT = %i[toggle_signal heap_signal mark_requires].freeze
        # What a recording that is on already has chosen for itself.
        SAMPLING = %i[time_mode interval_ms engine native native_lines allocations allocation_interval retained malloc
                      malloc_interval io exceptions command_line labels].freeze

        # A flag is refused. A variable or the file may be meant for the program itself, as in its container.
        def initialize(options)
          @options = options
          flags = at_boot.select { options.keyword?(_1) }
          return if flags.empty?

          raise UsageError, "#{list(flags)} cannot be used with --pid; a process takes that only as it starts"
        end

        def ignored
          "ignoring #{at_boot.join(" and ")}, which a process takes only as it starts" if at_boot.any?
        end

        # `settings` are those in force, by pid.
        def window(settings, quiet:)
          shared = settings.select { |_pid, in_force| in_force[:shared] }
          pid, in_force = shared.first
          return unless pid && in_force

          unmet = SAMPLING.select { @options.given?(_1) && !met?(_1, in_force) }
          return if quiet && unmet.empty?

          "#{shared.one? ? "process #{pid} is" : "#{shared.size} processes are"} recording already, so this is a " \
            "window of that recording (#{in_force[:time_mode]}, every #{format("%g", in_force[:interval_ms])} ms)" \
            "#{"; #{list(unmet)} #{unmet.one? ? "does" : "do"} not apply" if unmet.any?}"
        end

        private

        def at_boot = AT_BOOT.select { @options.public_send(_1) }

        def met?(name, in_force)
          wanted = @options.public_send(name)
          wanted == in_force.fetch(name) { Options::TABLE.fetch(name).default }
        end

        def list(names) = names.map { OptionFlags.as_typed(Options::TABLE.fetch(_1), @options) }.join(" and ")
      end
    end
  end
end
