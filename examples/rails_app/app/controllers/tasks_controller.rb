# frozen_string_literal: true

require "zlib"

# Each action has one fault, and its cure.
class TasksController < ActionController::Base
  CODES = Array.new(1500) { "SPRING-#{_1}" }.freeze
  PHOTO = Random.new(1).bytes(500_000).unpack1("H*").freeze
  PAGE = ("x" * 2_000_000).freeze

  def forecast
    days = Shop.fault?(:gvl_hog) ? 2_000_000 : 365
    render plain: Stopwatch.measure(:gvl_hog) { Forecast.sales(params[:year].to_i, days) }
  end

  def delivery
    render plain: Forecast.delivery_days(params[:weight].to_i)
  end

  def coupons
    render plain: CODES.filter_map { Shop.fault?(:exceptions) ? number_or_nil(_1) : Integer(_1, exception: false) }.size
  end

  def catalog
    render plain: Shop.fault?(:gc) ? Array.new(40) { (PAGE * 2).size }.sum : PAGE.size * 80 # fault: gc
  end

  # Zlib works without the GVL, so this can use more than the container's share of the cores.
  def thumbnail
    render plain: Zlib.deflate(PHOTO).size # fault: throttled
  end

  private

  def number_or_nil(code)
    Stopwatch.measure(:exceptions) do
      Integer(code) # fault: exceptions
    rescue ArgumentError
      nil
    end
  end
end
