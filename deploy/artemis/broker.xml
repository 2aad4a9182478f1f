<?xml version="1.0" encoding="UTF-8"?>
<!--
  ActiveMQ Artemis, set up for redeliver and a queue called `orders`. Copy the address-settings and addresses into
  your own file, and repeat the parts that name `orders` for each queue to be retried.
-->
<configuration xmlns="urn:activemq">
  <core xmlns="urn:activemq:core">
    <name>localhost</name>

    <bindings-directory>${artemis.data:data}/bindings</bindings-directory>
    <journal-directory>${artemis.data:data}/journal</journal-directory>
    <paging-directory>${artemis.data:data}/paging</paging-directory>
    <large-messages-directory>${artemis.data:data}/large-messages</large-messages-directory>
    <journal-type>NIO</journal-type>
    <journal-pool-files>10</journal-pool-files>

    <acceptors>
      <acceptor name="core">tcp://${bind.host:0.0.0.0}:${jms.port:61616}?protocols=CORE,AMQP</acceptor>
      <acceptor name="amqp">tcp://${bind.host:0.0.0.0}:${amqp.port:5672}?protocols=AMQP</acceptor>
      <acceptor name="stomp">tcp://${bind.host:0.0.0.0}:${stomp.port:61613}?protocols=STOMP</acceptor>
    </acceptors>

    <!-- redeliver's account must be allowed to ask the broker about queues: see docs/setup.md. -->
    <security-settings>
      <security-setting match="#">
        <permission type="send" roles="amq"/>
        <permission type="consume" roles="amq"/>
        <permission type="browse" roles="amq"/>
        <permission type="createAddress" roles="amq"/>
        <permission type="deleteAddress" roles="amq"/>
        <permission type="createDurableQueue" roles="amq"/>
        <permission type="deleteDurableQueue" roles="amq"/>
        <permission type="createNonDurableQueue" roles="amq"/>
        <permission type="deleteNonDurableQueue" roles="amq"/>
        <permission type="manage" roles="amq"/>
      </security-setting>
    </security-settings>

    <address-settings>
      <!-- Artemis accepts and drops a send to a queue that is gone, or that is full under the DROP policy. -->
      <address-setting match="#">
        <dead-letter-address>DLQ</dead-letter-address>
        <expiry-address>ExpiryQueue</expiry-address>
        <address-full-policy>PAGE</address-full-policy>
        <auto-delete-queues>false</auto-delete-queues>
        <auto-delete-addresses>false</auto-delete-addresses>
      </address-setting>

      <!-- The first failure goes to the intake. So does what expires, which redeliver then dead-letters. -->
      <address-setting match="orders">
        <dead-letter-address>RETRY.orders</dead-letter-address>
        <expiry-address>RETRY.orders</expiry-address>
        <max-delivery-attempts>1</max-delivery-attempts>
        <!-- A retry that finds no queue goes back to the intake and is not dropped. -->
        <send-to-dla-on-no-route>true</send-to-dla-on-no-route>
      </address-setting>

      <!-- Every lost connection counts as a delivery, so redeliver's own queues must have no limit on them. -->
      <address-setting match="RETRY.#">
        <dead-letter-address>UNCONVERTIBLE</dead-letter-address>
        <max-delivery-attempts>-1</max-delivery-attempts>
        <expiry-delay>-1</expiry-delay>
        <default-address-routing-type>ANYCAST</default-address-routing-type>
        <default-queue-routing-type>ANYCAST</default-queue-routing-type>
      </address-setting>
      <address-setting match="DEAD.#">
        <dead-letter-address>UNCONVERTIBLE</dead-letter-address>
        <max-delivery-attempts>-1</max-delivery-attempts>
        <expiry-delay>-1</expiry-delay>
        <default-address-routing-type>ANYCAST</default-address-routing-type>
        <default-queue-routing-type>ANYCAST</default-queue-routing-type>
      </address-setting>
      <address-setting match="HOLD.#">
        <dead-letter-address>UNCONVERTIBLE</dead-letter-address>
        <max-delivery-attempts>-1</max-delivery-attempts>
        <expiry-delay>-1</expiry-delay>
        <default-address-routing-type>ANYCAST</default-address-routing-type>
        <default-queue-routing-type>ANYCAST</default-queue-routing-type>
      </address-setting>
      <!-- The same, for `shared_intake: DLQ`. -->
      <address-setting match="DLQ">
        <dead-letter-address>UNCONVERTIBLE</dead-letter-address>
        <max-delivery-attempts>-1</max-delivery-attempts>
      </address-setting>
    </address-settings>

    <addresses>
      <address name="orders">
        <anycast>
          <queue name="orders"/>
        </anycast>
      </address>
      <!-- Declare the intake: Artemis deletes a failure whose dead-letter address has no queue. -->
      <address name="RETRY.orders">
        <anycast>
          <queue name="RETRY.orders"/>
        </anycast>
      </address>
      <!-- Artemis dead-letters a message that it cannot convert to AMQP, or deletes it if it has nowhere to put it. -->
      <address name="UNCONVERTIBLE">
        <anycast>
          <queue name="UNCONVERTIBLE"/>
        </anycast>
      </address>
      <address name="DLQ">
        <anycast>
          <queue name="DLQ"/>
        </anycast>
      </address>
      <address name="ExpiryQueue">
        <anycast>
          <queue name="ExpiryQueue"/>
        </anycast>
      </address>
    </addresses>
  </core>
</configuration>
