# frozen_string_literal: true

require_relative "keyboard"

module Pf2c
  module CLI
    class Top < Command
      # The terminal while it is ours: raw keys, a screen of its own, and no cursor.
      class Display
        # The other screen, no cursor, and no wrapping: a terminal may find a character wider than the reader does.
        ENTER = "\e[?1049h\e[?25l\e[?7l"
        LEAVE = "\e[0m\e[?7h\e[?25h\e[?1049l"
        # For a terminal that does not know its size, as in a container that has just been entered.
        USUAL_SIZE = [80, 24].freeze

        attr_reader :keyboard

        def initialize(input, output)
          require "io/console"
          @input = input
          @output = output
          @keyboard = Keyboard.new(input)
          @mode = input.console_mode
          @lines = []
          @is_entered = false
        end

        # It may be called again, as after another program has had the terminal. Ctrl-C and Ctrl-Z stay signals.
        def enter
          was_entered = @is_entered
          @is_entered = true
          @input.raw!(intr: true)
          write(ENTER) unless was_entered
          forget
        end

        def leave
          Thread.handle_interrupt(Object => :never) do
            next unless @is_entered

            @is_entered = false
            @input.console_mode = @mode
            write(LEAVE)
          end
        rescue SystemCallError, IOError
          nil # it has hung up
        end

        # Columns and rows.
        def size
          rows, columns = @output.winsize
          rows.zero? || columns.zero? ? USUAL_SIZE : [columns, rows]
        end

        # Has the next paint draw every line.
        def forget = @lines.clear

        # Sends only the lines that have changed, so that nothing flickers.
        def paint(text)
          lines = text.lines(chomp: true)
          changes = lines.each_with_index.filter_map { |line, at| "\e[#{at + 1};1H\e[2K#{line}" if line != @lines[at] }
          write(changes.join) unless changes.empty?
          @lines = lines
        end

        def write(text)
          @output.write(text)
          @output.flush
        end
      end
    end
  end
end
