# frozen_string_literal: true

module Pf2c
  module CLI
    class Top < Command
      # What the user has chosen to see, and the keys that change it.
      class View
        # These two are in the order of their enums in ext/pf2c/reader/top.
        TABLES = %w[all application methods lines routes].freeze
        ROUTE_ORDERS = %w[time rate p99].freeze
        ORDERS = %w[self total].freeze
        LONGEST_FILTER = 200

        # `metric` is nil for the one that a report would choose.
        attr_reader :table, :order, :route_order, :metric, :filter

        def initialize(table: nil, sort: nil, metric: nil, filter: "")
          @order = ORDERS.find { _1 == sort } || "self"
          @route_order = ROUTE_ORDERS.find { _1 == sort } || "time"
          @table = table || (ROUTE_ORDERS.include?(sort) ? "routes" : "all")
          @metric = metric
          @filter = filter
          @metrics = []
          @is_paused = @is_typing = @has_quit = false
        end

        def paused? = @is_paused

        def quit? = @has_quit

        # Says which metrics there are to choose from, and which is on the screen.
        def offer(metrics, shown)
          @metrics = metrics
          @shown_metric = shown
        end

        def press(key) = @is_typing ? type(key) : command(key)

        # The line that names the keys, as fully as `width` allows.
        def keys(width)
          return "Filter: #{filter}_  (Enter keeps it, Esc clears it)" if @is_typing

          pause = "p #{paused? ? "resume" : "pause"}"
          filtering = "/ filter#{": #{filter}" unless filter.empty?}"
          full = "q quit  #{pause}  t table: #{table}  s sort: #{sorting}  m metric: #{@shown_metric}  #{filtering}"
          full.size <= width ? full : "q quit  #{pause}  t table  s sort  m metric  #{filtering}"
        end

        private

        def routes? = table == "routes"

        def sorting = routes? ? route_order : order

        def after(present, choices) = choices[((choices.index(present) || -1) + 1) % [choices.size, 1].max] || present

        def command(key)
          case key.downcase
          when "q" then @has_quit = true
          when "p", " " then @is_paused = !@is_paused
          when "t", "\t" then @table = after(table, TABLES)
          when "s" then routes? ? @route_order = after(route_order, ROUTE_ORDERS) : @order = after(order, ORDERS)
          when "m" then @metric = @shown_metric = after(@shown_metric, @metrics)
          when "/" then @is_typing = true
          when "\e" then @filter = ""
          end
        end

        def type(key)
          @is_typing = false if ["\r", "\n", "\e"].include?(key)
          case key
          when "\e", "\C-u" then @filter = ""
          when "\x7f", "\b" then @filter = filter.chop
          when /\A[[:print:]]\z/ then @filter = (filter + key)[0, LONGEST_FILTER].to_s
          end
        end
      end
    end
  end
end
