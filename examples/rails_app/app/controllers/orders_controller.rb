# frozen_string_literal: true

class OrdersController < ActionController::Base
  before_action { Stopwatch.measure(:small_pool) { Order.lease_connection } }

  def index
    @orders = Order.order(:id).limit(30)
    @orders = @orders.includes(:customer) unless Shop.fault?(:n_plus_one)
  end

  def show
    render plain: Order.find(params[:id].to_i % 100).cents
  end

  def export
    Shop.fault?(:small_pool) ? export_in_transaction : export_after_reading
    head :ok
  end

  private

  def export_in_transaction
    Order.transaction do
      rows = Order.pluck(:id, :cents)
      Partner.upload(rows) # fault: small_pool
    end
  end

  def export_after_reading
    rows = Order.pluck(:id, :cents)
    Order.release_connection
    Partner.upload(rows)
  end
end
