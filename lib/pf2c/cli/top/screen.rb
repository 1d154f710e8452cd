# frozen_string_literal: true

require "stringio"

require_relative "../../input/delays"

module Pf2c
  module CLI
    class Top < Command
      # Has the reader write a scene as the view asks for it.
      class Screen
        SNAPSHOT_ROWS = 10
        NOTHING = "No samples have come yet."

        attr_reader :view

        # `options` are those of a text report.
        def initialize(view, options)
          @view = view
          @options = { limit: SNAPSHOT_ROWS }.merge(options)
        end

        # Without the keys, and of as many lines as it takes unless a `height` is given.
        def snapshot(scene, **size) = write(select(scene), scene.title, alerts_of(scene), size)

        # Just `height` lines.
        def frame(scene, width, height)
          alerts = alerts_of(scene)
          selection = select(scene) { alerts += ["Note: #{_1}."] }
          view.offer(metrics_of(scene.model), selection.metric)
          title = "#{"Paused: " if view.paused?}#{scene.title}"
          write(selection, title, alerts, { width:, height:, footer: view.keys(width) })
        end

        private

        def alerts_of(scene) = scene.empty? ? [NOTHING, *scene.alerts] : scene.alerts

        def metrics_of(model)
          names = model.metrics.map(&:first)
          names.include?("wall") ? names | Delays::METRICS : names
        end

        # A block gets the reason why there is no such metric, in place of an error.
        def select(scene)
          selection = Native::Selection.new(scene.model)
          scene.window&.then { |from, to| selection.keep_window(from, to) }
          metric = view.metric
          return selection if metric.nil? || scene.empty? || scene.model.metrics.empty?

          Delays.new(metric:).add_to(scene.model)
          selection.use_metric(metric)
        rescue Error => e
          raise unless block_given? && selection

          yield e.message
          selection
        end

        def write(selection, title, alerts, options)
          text = StringIO.new("".b)
          selection.screen(text, { **@options, **choices, title:, alert: alerts.join(" "), **options })
          text.string.force_encoding(Encoding::UTF_8)
        end

        def choices
          { table: View::TABLES.index(view.table), routes_order: View::ROUTE_ORDERS.index(view.route_order),
            sort: view.order.to_sym, filter: (view.filter unless view.filter.empty?) }
        end
      end
    end
  end
end
